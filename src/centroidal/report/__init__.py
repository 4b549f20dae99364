"""The page that explains a segmentation."""
