#set par(first-line-indent: 0pt, spacing: 0.9em)
#show table: set par(justify: false)
#show table: set text(size: 9pt)
#show figure.where(kind: "quarto-float-tbl"): set block(breakable: true)

// With its sections listed too, the last part's title page would overflow.
#state("outline-small-depth-state", none).update(1)

// The template's chapter numbers end in a full stop, which would land in mid-sentence.
#show ref: it => {
  let target = it.element
  if target == none or target.func() != heading or target.level != 1 { return it }
  let number = numbering(target.numbering, ..counter(heading).at(target.location()))
  link(target.location())[#it.supplement~#number.trim(".")]
}
