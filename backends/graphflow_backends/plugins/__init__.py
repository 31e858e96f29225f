"""The plugins that ship with graphflow. Each imports its library only when it is chosen."""
