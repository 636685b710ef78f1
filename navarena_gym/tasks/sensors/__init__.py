"""The observations that are not the cameras': goals, instructions and odometry."""
