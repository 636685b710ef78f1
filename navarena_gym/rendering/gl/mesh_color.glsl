// Colours a pixel once its triangle is known. Textures are filtered here from the levels that mipmaps.py stores:
// texture units would need a binding for each size of texture, and filtering costs little beside the walk.

vec3 unpack_texel(uint word) {
    return vec3(((uvec3(word) >> uvec3(0, 8, 16)) & 255u) ^ uint(TEXEL_BIAS));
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
    vec3 left = unpack_texel(bytes_among(low, high, place & 15u));
    return mix(left, unpack_texel(bytes_among(low, high, (place & 15u) + uint(TEXEL_BYTES))), across);
}

// Where a texel or a block lies among a level's strips, which are `rows` high without their border.
uint in_strips(uvec4 level, uvec2 place, uint rows) {
    uint row = (place.x >> STRIP_BITS) * (rows + 2u) + place.y;
    return level.z + row * uint(STRIP_PITCH) + (place.x & uint(STRIP_COLUMNS - 1));
}

// Decodes one of the four texels whose top left is `corner`. blocks.py gives the format.
vec3 block_texel(uvec4 level, uvec2 corner, uvec2 offset) {
    uvec2 texel = corner + 3u + offset;  // The border is a whole block wide.
    uvec2 first = (corner + 3u) >> BLOCK_BITS;
    uvec2 further = (texel >> BLOCK_BITS) - first;
    uint block = in_strips(level, first, level.y >> BLOCK_BITS) + further.x + further.y * uint(STRIP_PITCH);
    uvec4 pair = texelFetch(bulk, int(block >> 1));
    uvec2 words = (block & 1u) == 0u ? pair.xy : pair.zw;
    uint bits = words.y >> (4u * (texel.x & 3u) + (texel.y & 3u));
    float change = float(BLOCK_STEPS[((words.x >> 24) | ((bits >> 16) & 1u)) & 15u]);
    vec3 color = vec3((uvec3(words.x) >> uvec3(0, 8, 16)) & 255u);
    return clamp(color + ((bits & 1u) != 0u ? -change : change), 0.0, 255.0);
}

// `level` is a row of the table: width, height, first texel or block, flags.
vec3 sample_level(uvec4 level, vec2 uv) {
    // Half a texel back to the centres, and one on for the border.
    vec2 position = uv * vec2(level.xy) + 0.5;
    uvec2 corner = min(uvec2(position), level.xy);
    vec2 within = position - vec2(corner);
    if ((level.w & uint(NEAREST_TEXEL)) != 0u) {
        within = floor(within + 0.5);
    }
    if ((level.w & uint(IN_BLOCKS)) != 0u) {
        vec3 top = mix(block_texel(level, corner, uvec2(0, 0)), block_texel(level, corner, uvec2(1, 0)), within.x);
        vec3 bottom = mix(block_texel(level, corner, uvec2(0, 1)), block_texel(level, corner, uvec2(1, 1)), within.x);
        return mix(top, bottom, within.y);
    }
    uint texel = in_strips(level, corner, level.y);
    vec3 upper = between_texel_and_next(texel, within.x);
    return mix(upper, between_texel_and_next(texel + uint(STRIP_PITCH), within.x), within.y);
}

// `u` and `v` each hold a value, its change per column and its change per row.
vec3 sample_texture(int first_level, vec3 u, vec3 v) {
    int levels = first_row(LEVELS) + first_level;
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

// A gradient's value where the ray meets the triangle, and how that changes per column and per row.
vec3 interpolate(vec4 gradient, Ray ray, float depth, vec3 facing) {
    vec3 along = along_rays(ray, gradient.xyz);
    float at_eye = dot(gradient.xyz, ray.start) + gradient.w;
    float spread = shot.orthographic != 0 ? 1.0 : depth;
    return vec3(at_eye + depth * along.x, spread * (along.yz - along.x * facing.yz / facing.x));
}

// In 0..255.
vec3 color_of(Ray ray, Hit hit) {
    vec3 color = vec3(255);
    if (section_bytes(SURFACES) > 0u) {
        int row = first_row(SURFACES) + hit.triangle * (SURFACE_WORDS / 4);
        vec3 facing = along_rays(ray, floats_at(row + NORMAL_COLUMN / 4).xyz);
        vec3 u = interpolate(floats_at(row), ray, hit.depth, facing);
        vec3 v = interpolate(floats_at(row + 1), ray, hit.depth, facing);
        int first_level = integer_at(row, LEVEL_COLUMN);
        color = first_level > 0 ? sample_texture(first_level, u, v) : color;
    }
    if (section_bytes(COLORS) > 0u) {
        int row = first_row(COLORS) + hit.triangle * (COLOR_WORDS / 4);
        vec4 point = vec4(ray.start + hit.depth * ray.direction, 1);
        color *= point * mat3x4(floats_at(row), floats_at(row + 1), floats_at(row + 2));
    }
    return color;
}
