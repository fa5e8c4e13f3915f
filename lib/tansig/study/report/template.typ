// Typesets report.json, which formats.py makes.
#let report = json("report.json")
#let (accent, soft) = (rgb("#0b4f7c"), luma(85))
#let (text-width, landscape-width) = (166mm, 253mm)

// Lets a checksum or a very long name break, rather than run off the page.
#let breakable(words) = words.replace(regex("\\S{28,}"), long => {
  long.text.clusters().chunks(12).map(array.join).join("\u{200B}")
})
#let inline(node) = {
  let inside = node.children.map(inline).join()
  if node.kind == "strong" { strong(inside) }
  else if node.kind == "em" { emph(inside) }
  else if node.kind == "s" { strike(inside) }
  else if node.kind == "link" { link(node.address, inside) }
  else if node.kind == "code_inline" { raw(breakable(node.text)) }
  else if node.kind == "hardbreak" { linebreak() }
  else if node.children == () { text(breakable(node.text)) }
  else { inside }
}
#let caption(item) = if item.caption != none {
  set text(size: 9.5pt)
  set par(justify: false, leading: 0.55em)
  inline(item.caption)
}

#set document(title: report.title, date: none)
#set text(font: ("Libertinus Serif", "DejaVu Sans"), size: 10.5pt, lang: "en", fill: luma(20), hyphenate: false)
#set par(justify: true, leading: 0.6em, spacing: 1em)
#set list(indent: 0.4em, spacing: 0.75em)
#set page(paper: "a4", margin: (x: 22mm, top: 22mm, bottom: 24mm), footer: context {
  set text(size: 8.5pt, fill: soft)
  grid(columns: (1fr, auto), gutter: 2em, if here().page() > 1 { breakable(report.title) }, counter(page).display())
})
#show heading: set text(fill: accent)
#show heading: set par(justify: false)
#show heading: set block(above: 1.5em, below: 0.8em)
#show heading.where(level: 1): set text(size: 15pt)
#show heading.where(level: 2): set text(size: 12pt)
#show heading.where(level: 3): set text(size: 10.5pt, fill: luma(20))

// A short cell, such as a value and its interval, should break only before a bracket or after a comma.
#let gaps = regex("[ \u{200B}]")
#let is-short(cell) = cell.len() < 28
#let pieces(cell) = if not is-short(cell) { cell.split(gaps) } else {
  let (old, new) = if " (" in cell { (" (", "\n(") } else if " [" in cell { (" [", "\n[") } else { (", ", ",\n") }
  cell.replace(old, new).split("\n")
}
#let body-cell(cell) = table.cell(breakable: false, if is-short(cell) { pieces(cell).map(box).join(" ") } else { cell })

// Each column's width with every cell broken (`least`), with only the header broken (`good`),
// and with nothing broken (`most`).
#let column-widths(header, rows, padding) = header.enumerate().map(((at, name)) => {
  let widest(texts, style) = calc.max(0pt, ..texts.dedup().map(words => measure(style(words)).width))
  let cells = rows.map(row => row.at(at))
  let (head, body) = (widest(name.replace("-", "- ").split(gaps), strong), widest(cells, text))
  (
    least: calc.max(head, widest(cells.map(pieces).flatten(), text)) + padding,
    good: calc.max(head, body) + padding,
    most: calc.max(widest((name,), strong), body) + padding,
  )
})

// A wide table first gets smaller type, then broken cells, and last a page of its own turned sideways.
#let fitted-table(item) = {
  set text(size: 9pt, number-width: "tabular")
  set par(justify: false, leading: 0.45em)
  context {
    let (header, rows) = (item.header.map(breakable), item.rows.map(row => row.map(breakable)))
    let widths = column-widths(header, rows, 8.5pt)
    let total(kind) = widths.map(column => column.at(kind)).sum()
    let sideways = text-width / total("least") < 0.76
    let room = if sideways { landscape-width } else { text-width }
    let scale = if room / total("good") > 0.82 { room / total("good") } else { room / total("least") }
    scale = calc.min(scale, if room / total("good") > 0.82 { 1 } else { 0.95 })
    let (from, to) = if total("good") * scale <= room + 0.1pt { ("good", "most") } else { ("least", "good") }
    let (spare, wanted) = (room / scale - total(from), total(to) - total(from))
    let share = calc.min(1, spare / calc.max(wanted, 0.01pt))
    let slack = (spare - share * wanted) / widths.len()

    let body = block(above: 1.6em, below: 1.8em, breakable: rows.len() > 16 or from == "least", {
      block(sticky: true, below: 0.8em, caption(item))
      set text(size: 9pt * scale)
      table(
        columns: widths.map(column => (column.at(from) * (1 - share) + column.at(to) * share + slack) * scale),
        align: (x, y) => (if item.numeric.at(x) { right } else { left }) + if y == 0 { bottom } else { top },
        inset: (x: 4pt * scale, y: 3.6pt),
        stroke: (_, y) => (top: if y == 0 { 0.8pt } else if y > 1 { 0.3pt + luma(215) }),
        table.header(..header.map(strong), table.hline(stroke: 0.5pt)),
        ..rows.flatten().map(body-cell),
        table.hline(stroke: 0.8pt),
      )
    })
    if sideways { page(flipped: true, body) } else { body }
  }
}

#let picture(item) = block(above: 1.5em, below: 1.7em, width: 100%, breakable: false, {
  let (across, down) = item.inches
  let words = if item.caption == none { item.text } else { item.caption.text }
  let width = calc.min(across * 0.92in, text-width, 205mm * across / down)
  align(center, image(str(item.image) + ".png", width: width, alt: words))
  block(above: 0.7em, caption(item))
})

#block(width: 100%, inset: (bottom: 11pt), below: 1.4em, stroke: (bottom: 1.2pt + accent), {
  set par(justify: false, spacing: 13pt)
  par(leading: 11pt, text(size: 22pt, weight: "bold", fill: accent, breakable(report.title)))
})

#let typeset(item) = {
  let parts = item.at("children", default: ())
  if item.kind == "heading" { heading(level: calc.max(item.level - 1, 1), inline(item)) }
  else if item.kind == "paragraph" { par(inline(item)) }
  else if item.kind == "bullet_list" { list(..parts.map(typeset)) }
  else if item.kind == "ordered_list" { enum(..parts.map(typeset)) }
  else if item.kind == "blockquote" { quote(block: true, parts.map(typeset).join()) }
  else if item.kind in ("fence", "code_block") { raw(block: true, item.text) }
  else if item.kind == "table" { fitted-table(item) }
  else if item.kind == "figure" { picture(item) }
  else if item.kind == "picker" { [] }
  else { [#parts.map(typeset).join()] }
}

// The summary ends at the first rule. It gets smaller type if that keeps it on page one.
#let kinds = report.blocks.map(item => item.kind)
#let summary-end = kinds.position(kind => kind in ("hr", "table"))
#let summary-end = if summary-end != none and kinds.at(summary-end) == "hr" { summary-end } else { 0 }
#context {
  let summary = report.blocks.slice(0, summary-end).map(typeset).join()
  let fits(size) = measure(width: text-width, text(size, summary)).height < 232mm
  let fitting = (10.5pt, 10pt, 9.5pt, 9pt).filter(fits)
  text(fitting.at(0, default: 10.5pt), summary)
}
#for (at, item) in report.blocks.enumerate().slice(summary-end) {
  // The words between a heading and a table stay on the table's page.
  let leads-in = at > 0 and (kinds.at(at - 1), kinds.at(at + 1, default: none)) == ("heading", "table")
  if item.kind == "hr" { pagebreak(weak: true) }
  else if leads-in and item.kind in ("paragraph", "bullet_list") { block(sticky: true, typeset(item)) }
  else { typeset(item) }
}
