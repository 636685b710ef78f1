"""The episode files of habitat-lab and VLN-CE."""
