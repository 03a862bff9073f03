"""Areas that appear twice in one picture: keypoints propose them, and pixels confirm them."""
