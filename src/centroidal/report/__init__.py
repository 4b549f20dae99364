"""The page that explains a segmentation."""

from centroidal.report.page import render_report, write_report

__all__ = ["render_report", "write_report"]
