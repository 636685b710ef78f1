// Colours a pixel once its triangle is known. Textures are filtered here from the levels that mipmaps.py stores:
// texture units would need a binding for each size of texture, and filtering costs little beside the walk.

vec3 unpack_rgb(uint word) {
    return vec3((uvec3(word) >> uvec3(0, 8, 16)) & 255u);
}

uint word_among(uvec4 low, uvec4 high, uint index) {
    return index < 4u ? low[index & 3u] : high[index & 3u];
}

// Four bytes that begin anywhere in the first 28 of two rows.
uint bytes_among(uvec4 low, uvec4 high, uint first_byte) {
    uint shift = 8u * (first_byte & 3u);
    uint first = word_among(low, high, first_byte >> 2);
    uint second = word_among(low, high, (first_byte >> 2) + 1u);
    return (first >> shift) | ((second << 8) << (24u - shift));
}

vec3 between_texel_and_next(uint texel, float across) {
    uint place = texel * uint(TEXEL_BYTES);
    uvec4 low = texelFetch(bulk, int(place >> 4));
    uvec4 high = texelFetch(bulk, int(place >> 4) + 1);
    vec3 left = unpack_rgb(bytes_among(low, high, place & 15u));
    return mix(left, unpack_rgb(bytes_among(low, high, (place & 15u) + uint(TEXEL_BYTES))), across);
}

// `level` is a row of the table: width, height, first texel, flags.
vec3 sample_level(uvec4 level, vec2 uv) {
    // Half a texel back to the centres, and one on for the border.
    vec2 position = uv * vec2(level.xy) + 0.5;
    uvec2 corner = min(uvec2(position), level.xy);
    vec2 within = position - vec2(corner);
    if ((level.w & uint(NEAREST_TEXEL)) != 0u) {
        within = floor(within + 0.5);
    }
    uint row = (corner.x >> STRIP_BITS) * (level.y + 2u) + corner.y;
    uint texel = level.z + row * uint(STRIP_PITCH) + (corner.x & uint(STRIP_COLUMNS - 1));
    vec3 upper = between_texel_and_next(texel, within.x);
    return mix(upper, between_texel_and_next(texel + uint(STRIP_PITCH), within.x), within.y);
}

// `u` and `v` each hold a value, its change per column and its change per row.
vec3 sample_texture(int texture_number, vec3 u, vec3 v) {
    int levels = first_row(LEVELS) + texture_number * LEVELS_PER_TEXTURE;
    uvec4 finest = scene[levels];
    vec2 across = vec2(u.y, v.y) * vec2(finest.xy);
    vec2 down = vec2(u.z, v.z) * vec2(finest.xy);
    float squared_span = max(max(dot(across, across), dot(down, down)), 1.0);
    float detail = min(0.5 * log2(squared_span), float(LAST_LEVEL));
    levels += detail >= 1.0 / 256.0 ? 1 : 0;  // The first row is for magnifying. The CPU rounds at the same place.
    if ((finest.w & uint(NEAREST_LEVEL)) != 0u) {
        detail = floor(detail + 0.5);
    }
    int finer = clamp(int(detail), 0, LAST_LEVEL);
    vec2 uv = vec2(u.x, v.x);
    uv = clamp((finest.w & uint(REPEATS)) != 0u ? fract(uv) : uv, 0.0, 1.0);
    vec3 coarser = sample_level(scene[levels + finer + 1], uv);
    return mix(sample_level(scene[levels + finer], uv), coarser, detail - float(finer));
}

// A direction's product with the ray, and how that changes per column and per row.
vec3 along_rays(Ray ray, vec3 direction) {
    vec2 changes = vec2(dot(direction, shot.right.xyz), dot(direction, shot.down.xyz)) / shot.focal_lengths;
    return vec3(dot(direction, ray.direction), changes);
}

vec3 quotient(vec3 above, vec3 below) {
    float value = above.x / below.x;
    return vec3(value, (above.yz - value * below.yz) / below.x);
}

// In 0..255.
vec3 color_of(Ray ray, int triangle) {
    vec3 color = vec3(255);
    if (section_bytes(SURFACES) == 0u) {
        return color;
    }
    int row = first_row(SURFACES) + triangle * (SURFACE_WORDS / 4);
    mat4 surface = mat4(floats_at(row), floats_at(row + 1), floats_at(row + 2), floats_at(row + 3));
    vec3 to_eye = shot.eye.xyz - surface[0].xyz;
    vec3 first_edge = vec3(surface[0].w, surface[1].xy);
    vec3 second_edge = vec3(surface[1].zw, surface[2].x);
    vec3 whole = along_rays(ray, cross(second_edge, first_edge));
    vec3 first = quotient(along_rays(ray, cross(second_edge, to_eye)), whole);
    vec3 second = quotient(along_rays(ray, cross(to_eye, first_edge)), whole);
    int texture_number = integer_at(row, TEXTURE_COLUMN);
    if (texture_number > 0) {
        vec3 u = vec3(surface[2].y, 0, 0) + first * surface[3].x + second * surface[3].z;
        vec3 v = vec3(surface[2].z, 0, 0) + first * surface[3].y + second * surface[3].w;
        color = sample_texture(texture_number, u, v);
    }
    if (section_bytes(COLORS) > 0u) {
        uvec4 corners = scene[first_row(COLORS) + triangle];
        mat3 tints = mat3(unpack_rgb(corners.x), unpack_rgb(corners.y), unpack_rgb(corners.z));
        color *= tints * vec3(1.0 - first.x - second.x, first.x, second.x) / 255.0;
    }
    return color;
}
