# Everyone tracked at one tick. Each array has one entry, or one block, for each person.

# The tick's stamp. frame_id is the tf root; each person's own frame is in `frames`.
std_msgs/Header header

# Never reused.
uint64[] ids
# Names in tf and markers, reused after 20 s. Empty if the pool has run out.
string[] bodies
# The world frame, or mdvpose/<camera> for a person whom no posed camera sees.
string[] frames

# people x 17 x (x, y, z), metres. Joints: pelvis, r_hip, r_knee, r_ankle, l_hip, l_knee, l_ankle,
# spine, thorax, neck, head, l_shoulder, l_elbow, l_wrist, r_shoulder, r_elbow, r_wrist.
float64[] joints
# people x 17 x 3 x 3, square metres.
float64[] covariance

# Whether the person's frame is a camera's, so that their velocity is relative to that camera.
bool[] relative
# people x 3, m/s, and people x 3 x 3. A person's position is their pelvis.
float64[] velocity
float64[] velocity_covariance
# Radians, anticlockwise seen from above: from the world's x axis, or from the optical axis.
float64[] heading
float64[] heading_sigma
# Metres, if they stood upright.
float64[] height
float64[] height_sigma
# From 0 to 1. It is low while a person is unseen, or if cameras that should see them do not.
float64[] existence

# The cameras that are alive. With none, an empty message means "cannot see", not "nobody there".
string[] cameras
# people x cameras: whether that camera contributed.
bool[] views
# Cameras whose reported pose disagrees with the people that they see, and is being corrected.
string[] suspects
