// Draws a mesh: a ray for each pixel.

void main() {
    open_shot();
    if (!is_in_picture()) {
        return;
    }
    Ray ray = pixel_ray();
    Hit hit = Hit(FARTHEST, -1);
    if (shot.sees != 0u) {
        hit = find_nearest_triangle(ray);
    }
    report_if_loops_were_cut();
    if (shot.rgb_place != 0u) {
        write_rgb(hit.triangle < 0 ? vec3(0) : color_of(ray, hit));
    }
    if (shot.depth_place != 0u) {
        write_depth(hit.triangle < 0 ? 0.0 : hit.depth);
    }
    if (shot.semantic_place != 0u) {
        write_label(hit.triangle);
    }
}
