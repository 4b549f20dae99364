"""The kd-tree, nearest neighbours and the minimum spanning tree."""
