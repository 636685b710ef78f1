// Finds the nearest triangle on a pixel's ray: walks the tree near to far, and skips boxes behind what it has found.
// Boxes and triangles are stored eight abreast, and are tested four at a time.

const int NODE_ROWS = NODE_WORDS / 4;
const int PACKET_ROWS = PACKET_WORDS / 4;
const uint ALL_CHILDREN = 255u;
// Boxes grow by this factor, to outweigh the rounding in testing them.
const float BOX_SLACK = 1.0001;

struct Ray {
    vec3 start;
    vec3 direction;  // One metre along the view axis, so that distances along the ray are depths.
    vec3 reciprocal;
    vec3 to_x;  // With `to_y`, measures how far a point is off the ray.
    vec3 to_y;
};

struct Hit {
    float depth;
    int triangle;  // -1 for none.
};

Ray pixel_ray() {
    vec2 slopes = pixel_slopes();
    vec3 start = shot.eye.xyz;
    if (shot.orthographic != 0) {
        start += slopes.x * shot.right.xyz + slopes.y * shot.down.xyz;
        slopes = vec2(0);
    }
    vec3 forward = shot.forward.xyz;
    vec3 direction = forward + slopes.x * shot.right.xyz + slopes.y * shot.down.xyz;
    vec3 never_zero = mix(direction, vec3(1e-20), lessThan(abs(direction), vec3(1e-20)));
    vec3 to_x = shot.right.xyz - slopes.x * forward;
    return Ray(start, direction, 1.0 / never_zero, to_x, shot.down.xyz - slopes.y * forward);
}

void clip_to_slabs(int row, float eye, float reciprocal, inout vec4 enters, inout vec4 leaves) {
    vec4 middle = (floats_at(row) - eye) * reciprocal;
    vec4 reach = floats_at(row + NODE_HALF_SIZES / 4) * (abs(reciprocal) * BOX_SLACK);
    enters = max(enters, middle - reach);
    leaves = min(leaves, middle + reach);
}

// Where the ray enters four boxes; FARTHEST for those that are not `wanted`, are missed, or begin beyond `limit`.
vec4 box_entries(Ray ray, int row, uint wanted, float limit) {
    vec4 enters = vec4(NEAR_PLANE);
    vec4 leaves = vec4(limit);
    clip_to_slabs(row, ray.start.x, ray.reciprocal.x, enters, leaves);
    clip_to_slabs(row + 2, ray.start.y, ray.reciprocal.y, enters, leaves);
    clip_to_slabs(row + 4, ray.start.z, ray.reciprocal.z, enters, leaves);
    uvec4 met = uvec4(lessThanEqual(enters * (1.0 / BOX_SLACK), leaves));
    met &= uvec4(notEqual(scene[row + NODE_LINKS / 4], uvec4(NO_CHILD))) & (uvec4(wanted) >> uvec4(0, 1, 2, 3));
    return mix(vec4(FARTHEST), enters, bvec4(met));
}

uint bits_of(bvec4 low, bvec4 high) {
    uvec4 bits = (uvec4(low) | (uvec4(high) << 4)) << uvec4(0, 1, 2, 3);
    return bits.x | bits.y | bits.z | bits.w;
}

float least(vec4 values) {
    return min(min(values.x, values.y), min(values.z, values.w));
}

// Takes the nearest of the `waiting` children out of them, and all that the ray no longer meets. -1 if there is none.
int take_nearest_child(Ray ray, int row, inout uint waiting, float limit) {
    vec4 low = box_entries(ray, row, waiting, limit);
    vec4 high = box_entries(ray, row + 1, waiting >> 4, limit);
    vec4 nearest = vec4(least(min(low, high)));
    waiting = bits_of(lessThan(low, vec4(FARTHEST)), lessThan(high, vec4(FARTHEST)));
    uint nearest_children = waiting & bits_of(equal(low, nearest), equal(high, nearest));
    waiting &= ~(nearest_children & (0u - nearest_children));
    return findLSB(nearest_children);
}

struct Corners {
    vec4 x;
    vec4 y;
    vec4 depth;
};

// `precise` here and in `side_of` makes two triangles agree exactly about their common edge, so that nothing cracks.
vec4 along(vec3 axis, vec4 x, vec4 y, vec4 z) {
    precise vec4 distances = fma(x, axis.xxxx, fma(y, axis.yyyy, z * axis.z));
    return distances;
}

Corners corners_at(Ray ray, int row) {
    precise vec4 x = floats_at(row) - ray.start.x;
    precise vec4 y = floats_at(row + 2) - ray.start.y;
    precise vec4 z = floats_at(row + 4) - ray.start.z;
    return Corners(along(ray.to_x, x, y, z), along(ray.to_y, x, y, z), along(shot.forward.xyz, x, y, z));
}

// Positive where the ray passes inside an edge of a triangle that faces the eye.
vec4 side_of(Corners start, Corners end) {
    precise vec4 areas = end.x * start.y - start.x * end.y;
    return areas;
}

// `weights` are those of the triangle's three corners, and add up to 1.
bool is_cut_out(int triangle, vec3 weights) {
    int row = first_row(CUTOUTS) + triangle * (CUTOUT_WORDS / 4);
    int start = integer_at(row, MASK_COLUMN);
    int masks = first_row(MASKS);
    vec2 uv = mat3x2(floats_at(row), floats_at(row + 1).xy) * weights;
    ivec2 size = ivec2(integer_at(masks, start), integer_at(masks, start + 1));
    uv = integer_at(masks, start + 2) != 0 ? fract(uv) : uv;
    ivec2 texel = clamp(ivec2(clamp(uv, 0.0, 1.0) * vec2(size)), ivec2(0), max(size - 1, 0));
    int bit = texel.y * size.x + texel.x;
    return start != 0 && ((integer_at(masks, start + MASK_HEADER_WORDS + (bit >> 5)) >> (bit & 31)) & 1) == 0;
}

void test_triangles(Ray ray, int row, int first_triangle, inout Hit hit) {
    Corners a = corners_at(ray, row);
    Corners b = corners_at(ray, row + 6);
    Corners c = corners_at(ray, row + 12);
    vec4 of_a = side_of(b, c);
    vec4 of_b = side_of(c, a);
    vec4 of_c = side_of(a, b);
    vec4 whole = of_a + of_b + of_c;
    // A lane without a triangle has three equal corners, and so no area.
    uvec4 inside = uvec4(greaterThanEqual(min(min(of_a, of_b), of_c), vec4(0))) & uvec4(greaterThan(whole, vec4(0)));
    if (any(bvec4(inside))) {
        vec4 depths = (of_a * a.depth + of_b * b.depth + of_c * c.depth) / whole;
        depths = mix(vec4(FARTHEST), depths, bvec4(inside & uvec4(greaterThanEqual(depths, vec4(NEAR_PLANE)))));
        if (section_bytes(CUTOUTS) > 0u) {
            mat4x3 weights = transpose(mat3x4(of_a / whole, of_b / whole, of_c / whole));
            bvec4 holes = bvec4(
                depths.x < hit.depth && is_cut_out(first_triangle, weights[0]),
                depths.y < hit.depth && is_cut_out(first_triangle + 1, weights[1]),
                depths.z < hit.depth && is_cut_out(first_triangle + 2, weights[2]),
                depths.w < hit.depth && is_cut_out(first_triangle + 3, weights[3])
            );
            depths = mix(depths, vec4(FARTHEST), holes);
        }
        float nearest = least(depths);
        if (nearest < hit.depth) {
            hit = Hit(nearest, first_triangle + findLSB(bits_of(equal(depths, vec4(nearest)), bvec4(false))));
        }
    }
}

Hit find_nearest_triangle(Ray ray) {
    int nodes = first_row(NODES);
    int packets = first_row(PACKETS);
    Hit hit = Hit(FARTHEST, -1);
    // A visit is a node's number, then a bit for each child still to try. One word a level keeps the stack small,
    // and testing a node again on the way back drops the children that have since been hidden.
    uint stack[MAX_TREE_DEPTH];
    int size = 0;
    uint visit = ALL_CHILDREN;
    while (visit != 0u) {
        // The rays of a group first all find a leaf, and then test their leaves together.
        int link = NO_CHILD;
        while (visit != 0u && link >= 0) {
            int row = nodes + int(visit >> 8) * NODE_ROWS;
            uint waiting = visit & ALL_CHILDREN;
            int child = take_nearest_child(ray, row, waiting, hit.depth);
            link = child < 0 ? NO_CHILD : integer_at(row, NODE_LINKS + child);
            visit = waiting == 0u ? 0u : (visit & ~ALL_CHILDREN) | waiting;
            if (link > 0) {
                if (visit != 0u) {
                    stack[size++] = visit;
                }
                visit = (uint(link) << 8) | ALL_CHILDREN;
            } else if (visit == 0u && size > 0) {
                visit = stack[--size];
            }
        }
        int leaf = link < 0 ? ~link : 0;
        int first = 2 * (leaf >> LEAF_SIZE_BITS);
        int end = first + 2 * (leaf & ((1 << LEAF_SIZE_BITS) - 1));
        for (int four = first; four < end; four++) {
            test_triangles(ray, packets + (four >> 1) * PACKET_ROWS + (four & 1), 4 * four, hit);
        }
    }
    return hit;
}
