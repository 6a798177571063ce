# Everyone whom one camera saw in one image. Publish it for empty images too.

# Time of capture, and the camera's optical frame.
std_msgs/Header header
# Unique among the cameras.
string camera
# Of the image as delivered, in pixels.
uint32 width
uint32 height

# coco17, halpe26, body25, body25b, openpose18, blazepose33 or h36m17.
string layout
uint16 people
# people x joints x (x, y, score). A score of 0 marks a missing joint.
float32[] keypoints

# Intrinsics for those pixels, as in sensor_msgs/CameraInfo. All zero if unknown.
float64[9] k
string distortion_model
float64[] d

# The optical frame's pose in world_frame, at the time of capture. Empty world_frame: unknown.
string world_frame
geometry_msgs/Pose pose
# The pose's standard deviation in metres and radians. Both zero: use the default.
float32[2] pose_sigma
