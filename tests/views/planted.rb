# RDoc turns text into HTML with a formatter that is slow on every paragraph.
require "rdoc"

class Formatter < RDoc::Markup::ToHtml
  def checksum(seed)
    i = 0
    while i < 50_000
      seed = (seed * 31 + i * i + (seed >> 3) + (seed & i) + (seed ^ i)) % 1_000_003 # HOT
      i += 1
    end
    seed
  end

  def accept_paragraph(paragraph)
    @res << "<a id='p#{checksum(paragraph.text.size)}'></a>"
    super
  end
end

Formatter.new(RDoc::Options.new).convert("Some *bold* words.\n\n" * 150)
