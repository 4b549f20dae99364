"""k-means with limits on the sizes of the clusters (Bradley, Bennett and Demiriz, 2000)."""
