"""Words that show a text column to hold categories and not people. They are model-listed."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The last word of a heading.
CATEGORIES = _words("""
    type class category categories kind group segment tier plan level grade status stage phase mode
    method channel region area zone territory city cities town state country countries
    nation nationality province county district continent island market site store shop
    branch department dept division unit industry sector product item sku brand make model species
    breed variety genus diagnosis treatment condition colour color size shape material style genre
    flavour flavor gender sex race ethnicity religion education degree major subject course
    occupation job profession role position employment language currency contract subscription
    membership package service purpose reason season month quarter day weekday period shift term
    frequency rating result outcome answer response priority severity risk platform browser
    os system version campaign medium payment fuel transmission weather band bracket range cohort
    typ art kategorie klasse gruppe land stadt ort geschlecht farbe tipo categoría categoria clase
    país pais ciudad cidade estado región região sexo catégorie région ville pays sexe statut тип
    вид категория группа статус регион город страна пол 지역 성별 유형 등급 性別 地域 種類 区分
    geography year cut bundesland familienstand
""")
CHINESE_CATEGORIES = _words("""
    类 類 型 别 別 级 級 态 態 方式 模式 区 區 省 省份 市 县 縣 国家 國家 地域 区域 區域 产地
    籍贯 渠道 来源 來源 業 学历 學歷 职位 岗位 职称 牌 品种 部门 部門 门店 店铺 科室 况 況
    程度 阶段 段 层 層次 层次 性质 民族 套餐 平台 设备 用途 原因 结果 季节 季度 月份 星期 频率 规格
    纹饰
    行业 职业 专业 产品 商品 颜色 水平
""")
# The ends of headings that say that a column holds people, and so are nobody's name.
PEOPLE = _words("""
    name id customer client user owner member manager mail login 名 人 员 員 户 者 号
""")
# The last word of a heading over people: "sales rep", "approved by".
ROLES = _words("""
    name customer client user owner member manager agent rep representative salesperson salesman
    seller buyer employee staff person assignee author teacher instructor doctor physician nurse
    patient student driver cashier clerk operator supervisor advisor adviser consultant technician
    head contact email login by
""")
CHINESE_ROLES = _words(
    "人 员 員 者 经理 經理 主管 顾问 老师 教师 医生 司机 客服 客户 用户 销售 店长"
)

# Colours, directions and metals are also surnames, but a column is not made of those alone.
VALUES = CATEGORIES | _words("""
    yes no true false on off ok not non none other another unknown undisclosed unspecified
    unassigned applicable available maybe never rarely seldom sometimes often usually always a an
    the and or of to in at per with without than more less most least over under above below up
    down out before after between about only all any some few many much both neither nor each every
    once twice time one two three four five six seven eight nine ten zero half single double
    multiple first second third fourth fifth last next same different mixed part full partial very
    quite fairly slightly somewhat strongly extremely highly too super ultra extra plus pro high
    higher highest low lower lowest mid middle medium moderate average normal abnormal top bottom
    upper small large big little tiny huge short long tall thin thick light heavy mild severe
    critical major minor urgent good bad poor fair great excellent better best worse worst positive
    negative neutral agree disagree satisfied dissatisfied unsatisfied likely unlikely happy
    unhappy new old older younger used existing returning repeat loyal regular occasional frequent
    rare active inactive dormant lapsed lost won churn churned retained stayed left right center
    centre open closed pending paid unpaid overdue late early current former past done complete
    completed incomplete cancelled canceled refunded returned shipped delivered approved rejected
    declined accepted failed fail failure pass passed success successful valid invalid expired
    default present absent alive dead healthy sick smoker benign malignant control test treated
    placebo male female man woman men women boy girl adult child children kid teen senior junior
    elderly married unmarried divorced widowed separated partner couple family employed unemployed
    self retired student worker skilled unskilled manager management admin technician professional
    primary secondary tertiary school college university bachelor master phd graduate diploma basic
    standard premium free trial starter advanced beginner intermediate expert economy business
    enterprise corporate consumer personal private public government individual commercial retail
    wholesale home office work house apartment flat own owned rent rented mortgage loan car travel
    gold silver bronze platinum diamond vip member guest subscriber cash card credit debit check
    cheque bank transfer wire electronic automatic manual mailed paypal voucher coupon discount
    online offline web app mobile desktop tablet phone email mail direct organic search social
    referral internet service fiber optic dsl cable line android ios windows mac linux north south
    east west northern southern eastern western central northeast northwest southeast southwest
    urban rural suburban coast coastal inland local national domestic foreign international europe
    asia africa america oceania pacific emea apac uk us usa eu red orange yellow green blue purple
    pink brown black white grey gray dark hot cold warm cool wet dry sunny rainy cloudy clear fast
    slow cheap expensive rich fixed variable flexible hour day week month year hourly daily weekly
    monthly quarterly yearly annual morning afternoon evening night weekday weekend monday tuesday
    wednesday thursday friday saturday sunday spring summer autumn fall winter january february
    march july september october november december food drink clothing electronics furniture toys
    books sports beauty health grocery technology petrol diesel gas electric hybrid sales marketing
    finance support engineering operations xs xl xxl alpha beta gamma ja nein sí si oui não sim да
    нет 예 아니오 はい いいえ
    april may june august ab i it love hate google facebook instagram ads newsletter
""")
CHINESE_VALUES = _words("""
    是 否 有 无 未 已 不 非 男 女 男性 女性 其他 其它 未知 不详 高 中 低 大 小 上 下 新 老 旧 好 差
    优 良 很 较 比较 非常 一般 普通 满意 同意 及格 合格 优秀 良好 正常 异常 活跃 流失 沉默 成功
    失败 完成 取消 婚 离异 丧偶 单身 青年 中年 老年 少年 儿童 学生 小学 初中 高中 中专 大专 本科
    硕士 博士 研究生 以上 以下 以内 至 到 岁 元 万 千 年 月 周 天 次 级 类 等 线 组 区 部 档 一 二
    三 四 五 六 七 八 九 十 甲 乙 丙 丁 会员 客户 用户 金卡 银卡 黄金 白银 白金 铂金 钻石 青铜 基础
    标准 高级 免费 付费 个人 企业 线上 线下 现金 微信 支付宝 银行卡 信用卡 城市 城镇 农村 东 南 西
    北 华东 华南 华北 华中 春季 夏季 秋季 冬季 省 市 自治区 北京 天津 上海 重庆 河北 山西 辽宁 吉林
    黑龙江 江苏 浙江 安徽 福建 江西 山东 河南 湖北 湖南 广东 海南 四川 贵州 云南 陕西 甘肃 青海
    台湾 内蒙古 广西 西藏 宁夏 新疆 香港 澳门 广州 深圳 杭州 成都 武汉 跳过
""")
