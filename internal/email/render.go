package email

import (
	"html"
	"strings"
	"sync"

	"github.com/microcosm-cc/bluemonday"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"
)

// Some markdown takes goldmark quadratic time or memory. Text past these bounds stays plain.
const (
	maxMarkdown = 128 << 10 // bytes
	maxMarkup   = 4000      // signs in one block that may open a span, a list or a quote
	maxCells    = 50000     // in all tables, whose short rows are filled up
)

func isRenderable(text string) bool {
	if len(text) > maxMarkdown {
		return false
	}
	cells := 0
	for block := range strings.SplitSeq(text, "\n\n") {
		markup, columns := 0, 0
		for line := range strings.Lines(block) {
			columns = max(columns, strings.Count(line, "|"))
			cells += columns
		}
		for _, sign := range []string{"[", "*", "_", "~", ">", "- ", "+ ", ". ", ") "} {
			markup += strings.Count(block, sign)
		}
		if markup > maxMarkup {
			return false
		}
	}
	return cells <= maxCells
}

// The policy has no style, class or id, so mail cannot restyle or cover the page around it.
var policy = sync.OnceValue(func() *bluemonday.Policy {
	p := bluemonday.NewPolicy()
	p.AllowElements("p", "div", "span", "br", "hr", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "code", "kbd", "samp", "tt",
		"b", "strong", "i", "em", "u", "s", "strike", "del", "ins", "mark", "small", "sub", "sup", "details", "summary",
		"ul", "ol", "li", "dl", "dt", "dd", "table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td")
	p.AllowAttrs("start").Matching(bluemonday.Integer).OnElements("ol")
	p.AllowAttrs("colspan", "rowspan").Matching(bluemonday.Integer).OnElements("th", "td")
	p.AllowAttrs("align").Matching(bluemonday.CellAlign).OnElements("th", "td")
	p.AllowAttrs("dir").Matching(bluemonday.Direction).Globally()
	p.AllowAttrs("href").OnElements("a")
	p.AllowURLSchemes("http", "https", "mailto")
	p.RequireNoReferrerOnLinks(true)
	p.AddTargetBlankToFullyQualifiedLinks(true)
	return p
})

// SanitizeHTML leaves the text and structure of html: nothing in the result
// runs or loads, images included, and links lead only to the web or to mail.
func SanitizeHTML(html string) string {
	return policy().Sanitize(cleanText(html))
}

var markdown = sync.OnceValue(func() goldmark.Markdown {
	// Without the parsers for raw HTML, a tag is text like any other. So are
	// link definitions, which would hide their line and let a short text grow vast.
	blocks := []util.PrioritizedValue{
		util.Prioritized(parser.NewSetextHeadingParser(), 100),
		util.Prioritized(parser.NewThematicBreakParser(), 200),
		util.Prioritized(parser.NewListParser(), 300),
		util.Prioritized(parser.NewListItemParser(), 400),
		util.Prioritized(parser.NewCodeBlockParser(), 500),
		util.Prioritized(parser.NewATXHeadingParser(), 600),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
		util.Prioritized(parser.NewBlockquoteParser(), 800),
		util.Prioritized(parser.NewParagraphParser(), 1000),
	}
	inlines := []util.PrioritizedValue{
		util.Prioritized(parser.NewCodeSpanParser(), 100),
		util.Prioritized(parser.NewLinkParser(), 200),
		util.Prioritized(parser.NewAutoLinkParser(), 300),
		util.Prioritized(parser.NewEmphasisParser(), 500),
	}
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(blocks...),
			parser.WithInlineParsers(inlines...),
		)),
		goldmark.WithExtensions(extension.Strikethrough, extension.Linkify,
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
		goldmark.WithRendererOptions(goldhtml.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(imageLinks{}, 0))),
	)
})

// imageLinks renders an image as a link to it, so that it loads only on a click.
type imageLinks struct{}

func (imageLinks) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindImage, func(w util.BufWriter, _ []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
		tag := "</a>"
		if image, ok := n.(*ast.Image); ok && entering {
			tag = `<a href="` + html.EscapeString(string(image.Destination)) + `">`
			if !n.HasChildren() {
				tag += "image"
			}
		}
		_, err := w.WriteString(tag)
		return ast.WalkContinue, err
	})
}

// RenderMarkdown returns text as sanitised HTML, with tables, and with line
// breaks where text has them. HTML in text is shown, not obeyed.
func RenderMarkdown(text string) string {
	text = cleanText(text)
	var b strings.Builder
	if !isRenderable(text) || markdown().Convert([]byte(text), &b) != nil {
		return "<pre>" + html.EscapeString(text) + "</pre>"
	}
	return SanitizeHTML(b.String())
}
