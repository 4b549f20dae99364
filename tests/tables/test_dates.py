from datetime import date

import numpy as np
import pytest

from centroidal.tables.dates import is_date, parse_day, read_dates
from centroidal.tables.reading import read_table
from centroidal.tables.table import TableError

DAYS = [
    *("2023-11-24", "2023/11/24", "2023. 11. 24.", "2023 11 24", "2023–11–24", "'2023-11-24"),
    *("２０２３－１１－２４", "2023年11月24日", "23年11月24号", "2023 年 11 月 24 日"),
    *("二〇二三年十一月二十四日", "2023년 11월 24일", "24/11/2023", "24 / 11 / 2023", "24.11.23"),
    *("24 Nov 2023", "24-NOV-23", "24Nov2023", "24th of November, 2023", "Nov. 24, '23"),
    *("November 24th 2023", "2023-Nov-24", "2023\u200b-11-24", "24\xa0Nov\xa0 2023"),
]
AROUND = [
    *("{}", "\t{}\u3000", "\u200e{}\ufeff", "{} 星期五", "{}星期五", "{} 周五", "{}（周五）"),
    *("星期五, {}", "{} 礼拜五", "{}(金)", "{} (Fri)", "Fri, {}", "Friday {}", "Fri. {}"),
    *("{}, Friday", "{} 9:05", "{}\t09:05:59.250", "{}, 9:05 PM", "{} at 9pm", "{} 9.05 p.m."),
    *("{} 09:05:59 +0800", "{} 09:05 Europe/London", "{} 下午3:05", "{} 15时05分", "{} 下午3点半"),
    *("{} ０９：０５", "{} 15h05", "09:05 {}", "9:05 am, Fri {}", "{} 周五 09:05", "{} 09:05 周五"),
    *("Fri, {} 09:05:59 GMT", "{} - 09:05", "{} 09:05:59 GMT+0800 (China Standard Time)"),
]
STAMPS = [
    *("2023-11-24T23:10:00-05:00", "2023-11-24T23:10:00.5Z", "20231124T231000Z", "20231124 9:05"),
    *("Fri Nov 24 09:05:59 2023", "Fri Nov 24 09:05:59 CST 2023", "24/Nov/2023:09:05:59 +0000"),
    *("Fri Nov 24 09:05:59 +0000 2023", "24NOV2023:09:05:59", "2023-11-24 09.05.59"),
    *("2023年11月24日15:05", "2023-11-2409:05", "2023-11-24 09:05:59+08", "Freitag, 24 Nov 2023"),
    "2023-11-24T09:05:59+01:00[Europe/Paris]",
]


def test_a_day_is_read_whatever_is_typed_around_it():
    cells = [form.format(day) for day in DAYS for form in AROUND] + STAMPS
    dates = read_dates(read_table(np.array(cells)), 0, "dmy")
    right = date(2023, 11, 24).toordinal()
    assert [cell for cell, day in zip(cells, dates.days, strict=True) if day != right] == []
    assert [cell for cell in cells if parse_day(cell, "dmy") != right or not is_date(cell)] == []


def test_parts_of_dates_are_dates_but_no_days():
    cells = ["2023-11", "2023/3", "11/2023", "2023年11月", "Nov 2023", "Nov-23", "24-Nov", "Sept 4"]
    cells += ["11月24日", "9:05", "09:05:59", "9:05 PM", "9pm", "下午3点", "Fri 09:05"]
    assert [cell for cell in cells if not is_date(cell) or parse_day(cell)] == []


def test_numbers_codes_and_words_are_no_dates():
    cells = ["", "2023", "20231124", "45254", "1700816759", "2023.11", "24.11", "1,234.56", "-5"]
    cells += ["1 234.56", "1 23.45", "10-12", "1.2.3", "555-12-1234", "2023-13-45", "10.0.0.1"]
    cells += ["May", "Sun", "Market 12", "Junior 2", "A-12-03-04", "Room 9:05", "3:1", "(a)"]
    cells += ["order of 2023-11-24", "2023-11-24 to 2023-11-30", "9" * 5000, "1:" * 5000]
    assert list(filter(is_date, cells)) == []


def test_blanks_are_missing_and_a_weekday_or_a_time_alone_is_unreadable():
    dates = read_dates(read_table(np.array(["2023-11-24", "\u200b", "NA\t", "Fri", "9:05"])), 0)
    assert (dates.days[1:].tolist(), dates.unreadable_rows.tolist()) == ([0] * 4, [3, 4])


def test_a_weekday_hides_neither_the_order_nor_the_doubt():
    dates = read_dates(read_table(np.array(["Monday 03/04/2023", "Fri 24/11/2023 9:05"])), 0)
    assert dates.days[0] == date(2023, 4, 3).toordinal()
    assert "'03/04/2023'" in dates.assumption
    assert "2023" not in dates.assumption.shareable
    with pytest.raises(TableError, match="ambiguous"):
        read_dates(read_table(np.array(["03/04/2023 (Mon)", "04/04/2023 (Tue)"])), 0)
