"""The words and signs that stand beside a number, each with the one name of what it means."""


def _by_first(groups: str) -> dict[str, str]:
    """From "a b, c": `a` and `b` mean `a`, and `c` means itself."""
    return {word: group.split()[0] for group in groups.split(",") for word in group.split()}


CURRENCIES = _by_first(
    """$ US$ USD usd dollar dollars 美元 美金,
    ¥ CN¥ RMB¥ CNY RMB rmb 元 圆 圓 块 人民币 JP¥ JPY 円 日元,
    € EUR eur Euro euro euros 欧元, £ GBP gbp 英镑, ₹ INR Rs Rs., ₩ KRW 원, ₽ RUB руб руб.,
    HK$ HKD 港元 港币, NT$ TWD, S$ SGD, A$ AU$ AUD, C$ CA$ CAD, NZ$ NZD, R$ BRL, MX$ MXN,
    kr kr. SEK NOK DKK, CHF, zł PLN, Kč CZK, HUF Ft, RON, ₺ TRY TL, ₴ UAH, ₪ ILS, ₫ VND, ฿ THB,
    ₱ PHP, ₦ NGN, Rp IDR, RM MYR,
    ZAR, AED, SAR, EGP, KES, PKR, BDT, ARS, CLP, COP, ¢"""
) | {"US $": "$"}
POINT_CURRENCIES = ("$", "£", "¥", "₹", "₩", "HK$")  # $1,234 is never a decimal.
MEASURES = _by_first(
    """%, ‰, °, °C ℃, °F, kg Kg KG 公斤 千克, g 克, mg, t 吨, lb lbs, oz, 斤, km KM 公里 千米, 米,
    cm CM 厘米, mm 毫米, m² m2 ㎡ sqm 平米 平方米, L 升, ml mL 毫升, kWh, ms, sec 秒,
    min mins 分钟, h hr hrs hour hours 小时, day days 天, month months 个月, yr yrs year years 岁,
    pcs 个 件, 次, 人, 笔, 台, 分"""
)
# Powers of ten. Only money may end in a small m or b: 1.8m is as often a length.
MAGNITUDES = {
    word: power
    for power, words in {
        3: "k K thousand 千",
        4: "w 万 萬",
        6: "m M mn MM Mio Mio. million Million 百万 百萬",
        7: "千万 千萬",
        8: "亿 億",
        9: "b B bn Bn Mrd Mrd. billion Billion",
        12: "万亿 萬億",
    }.items()
    for word in words.split()
}
ONLY_FOR_MONEY = ("m", "b", "MM")
# After whole numbers alone, these are a class, a size or a power: 5B, 6M, 60w.
ALSO_LABELS = frozenset({"B", "M", "w"})
