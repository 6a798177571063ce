# One beat of the synchronizer. Its stamp is a whole multiple of the period.
std_msgs/Header header
# Every frame that arrived since the last tick, each with its own stamp.
Keypoints[] frames
# The cameras that gave a usable frame in the last second.
string[] cameras
# Every camera of the rig, and any other heard in the last minute.
CameraHealth[] health
# Nanoseconds from the stamp until the tick closed: max_wait at most.
uint32 waited
