# How one camera is doing, as the synchronizer sees it.

string camera
# ok, silent, behind, ahead, unstamped, frozen, disordered, duplicate, flooding or invalid.
string state
# Of a state other than ok, in words.
string cause
# Frames used in a second.
float64 rate
# Seconds from stamp to arrival, over its last frames, used or not. It includes any clock error.
float64 delay
# Frames used, and frames dropped for each reason, since it entered the table.
uint64 used
string[] reasons
uint64[] dropped
