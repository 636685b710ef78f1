// What both shaders share. An invocation draws one pixel, and the z of its work group says of which shot.

layout(local_size_x = GROUP_SIDE, local_size_y = GROUP_SIDE) in;

struct Shot {
    vec4 eye;
    vec4 right;
    vec4 down;
    vec4 forward;
    vec2 focal_lengths;
    vec2 centre;  // The pixel through which the view axis passes.
    ivec2 size;
    int orthographic;
    int spare;
    uint rgb_place;  // The picture's first byte in the target; 0 for a channel that is not recorded.
    uint depth_place;
    uint semantic_place;
    uint sees;  // 0 for an eye that is not finite.
};

// A PackedArrays, in rows of four words. It begins with a row for each section.
layout(std430, binding = SCENE_BINDING) restrict readonly buffer Scene { uvec4 scene[]; };
layout(std430, binding = SHOTS_BINDING) restrict readonly buffer Shots { Shot shots[]; };
layout(std430, binding = TARGET_BINDING) restrict buffer Target { uint target[]; };
layout(binding = BULK_UNIT) uniform usamplerBuffer bulk;
uniform int first_shot;

const float FARTHEST = 3.0e38;

Shot shot;
ivec2 pixel;

void open_shot() {
    shot = shots[first_shot + int(gl_WorkGroupID.z)];
    pixel = ivec2(gl_GlobalInvocationID.xy);
}

bool is_in_picture() {
    return all(lessThan(pixel, shot.size));
}

// The x / z and y / z of all that this pixel sees, or for an orthographic camera the x and y.
vec2 pixel_slopes() {
    return (vec2(pixel) - shot.centre) / shot.focal_lengths;
}

int first_row(int section) {
    return int(scene[section].x >> 4);
}

uint section_bytes(int section) {
    return scene[section].z;
}

vec4 floats_at(int row) {
    return uintBitsToFloat(scene[row]);
}

int integer_at(int row, int words_on) {
    return int(scene[row + (words_on >> 2)][words_on & 3]);
}

// Once a shader has made 65,535 turns of any loops, Mesa's software driver ends each loop after one. The host must hear
// of it. This loop makes two turns, which a compiler cannot foresee.
void report_if_loops_were_cut() {
    int turns = 0;
    for (int rest = 2 * shot.size.x; rest > 0; rest -= shot.size.x) {
        turns++;
    }
    if (turns != 2) {
        atomicOr(target[0], 1u);
    }
}

uint pixel_number() {
    return uint(pixel.y * shot.size.x + pixel.x);
}

void replace_bits(uint word, uint mask, uint bits) {
    atomicAnd(target[word], ~mask);
    atomicOr(target[word], bits);
}

// Pixels of three bytes share their words with their neighbours. `levels` are in 0..255.
void write_rgb(vec3 levels) {
    uvec3 bytes = uvec3(clamp(levels + 0.5, 0.0, 255.0)) & 255u;
    uint color = bytes.r | (bytes.g << 8) | (bytes.b << 16);
    uint place = shot.rgb_place + 3u * pixel_number();
    uint shift = 8u * (place & 3u);
    replace_bits(place >> 2, 0xFFFFFFu << shift, color << shift);
    if (shift > 8u) {
        replace_bits((place >> 2) + 1u, 0xFFFFFFu >> (32u - shift), color >> (32u - shift));
    }
}

void write_depth(float depth) {
    target[(shot.depth_place >> 2) + pixel_number()] = floatBitsToUint(depth);
}

// `number` is a triangle's or a splat's, or negative for none.
void write_label(int number) {
    int label = 0;
    if (number >= 0 && section_bytes(LABELS) > 0u) {
        label = integer_at(first_row(LABELS), number);
    }
    target[(shot.semantic_place >> 2) + pixel_number()] = uint(label);
}
