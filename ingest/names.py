"""The names that shops, analytics tools and public data sets give their columns."""

QUERY = """query, user query, search query, search term, customer search term, query text,
    search terms, search queries, top queries, queries, search keyword, search phrase,
    search string, search text, query string, keyword, keywords, q, term, phrase, search,
    suchbegriff, suchanfrage, terme de recherche, requête, término de búsqueda, consulta,
    zoekterm"""

PRODUCT = """product id, sku, item id, product sku, variant sku, asin, product uid, doc id,
    document id, object id, event attributes object object id, product code, item code,
    item number, article number, article id, variant id, pid, gtin, ean, upc, artikelnummer,
    product, item, produkt, produit, producto, artikel, page, url, landing page, top pages,
    product name, item name, product title"""

# Purchases say more than clicks. Impressions say nothing about what was wanted.
COUNT = """count, counts, event count, events, n, cnt, frequency, freq, anzahl,
    purchases, items purchased, purchase count, num purchases, orders, order count,
    7 day total orders, 14 day total orders, conversions, transactions, units sold,
    add to carts, items added to cart, clicks, click count, num clicks, total clicks, url clicks,
    klicks, clics, quantity, qty, units, weight"""

SEARCH_COUNT = f"""count, searches, total searches, search count, number of searches,
    unique searches, total unique searches, search queries, search volume, volume, hits,
    event count, frequency, sessions, impressions, impr, total, {COUNT}"""

ACTION = "action name, action, event name, event type, event, interaction, interaction type"
GRADE = "esci label, grade, relevance, judgement, judgment, rating, label"
TIME = """timestamp, event timestamp, event time, time stamp, datetime, date, data date,
    event date, day, created at, click time, query time, time, ts, datum"""
LOCALE = "product locale, locale"

CATALOGUE_ID = """product id, sku, item id, product sku, variant sku, asin, product uid, id, g:id,
    doc id, object id, product code, item code, item number, article number, article id,
    variant id, pid, gtin, ean, upc, artikelnummer, product, item, handle, page, url"""
PRODUCT_TITLE = """title, product title, product name, item name, item title, g:title, name,
    titel, bezeichnung, titre, nom, título, nombre, product, item, description"""
BRAND = """brand, product brand, brand name, item brand, g:brand, vendor, manufacturer, make,
    marke, hersteller, marque, marca"""
AVAILABLE = """available, availability, g:availability, is available, in stock, is in stock,
    stock status, stock, stock quantity, inventory, inventory quantity, variant inventory qty,
    quantity, qty, verfügbar, verfügbarkeit, disponible"""

DOCUMENT_ID = "id, doc id, document id, article id, page id, uid, uuid, key, slug, docno"
DOCUMENT_TITLE = "title, subject, headline, heading, question, name, titel, titre, título"
TEXT = """text, body, content, contents, page content, full text, body text, document, article,
    answer, abstract, description, message, summary, inhalt, texte, texto"""
URL = "url, html url, link, permalink, href, uri"
LABELS = "labels, label, categories, category, tags, topics, topic, class, section"
SPLIT = "split, partition"

LINK_SOURCE = "source, source id, from, from id, src, citing, citing id, id, doc id"
LINK_TARGET = "target, target id, to, to id, dst, cited, cited id, related, related id"
