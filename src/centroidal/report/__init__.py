"""The page and the workbook that explain a segmentation."""

from centroidal.report.naming import name_segments
from centroidal.report.page import render_report, write_report
from centroidal.report.workbook import write_workbook

__all__ = ["name_segments", "render_report", "write_report", "write_workbook"]
