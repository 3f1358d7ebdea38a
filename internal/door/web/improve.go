package web

import (
	"fmt"
	"math"
	"net/http"
	"strconv"

	"agenticmail/internal/admin/changes"
	"agenticmail/internal/flow/branch"
	"agenticmail/internal/score"
	"agenticmail/internal/store"
)

func (s *server) improvePage(r *http.Request, form changes.NewImprovement) page {
	return page{Template: "improve", Title: "Improve a score", Section: "changes", Data: struct {
		changes.NewImprovement
		MaxRounds   int
		Suggestions []string
	}{form, changes.MaxRounds, s.agentNames(r)}}
}

func (s *server) newImprovement(r *http.Request) (http.Handler, error) {
	return s.show(s.improvePage(r, changes.NewImprovement{Rounds: changes.DefaultRounds})), nil
}

func (s *server) improve(r *http.Request) (http.Handler, error) {
	form := changes.NewImprovement{
		Account: r.FormValue("account"), Goal: typed(r, "goal"), Score: r.FormValue("score"),
		Lower: r.FormValue("better") == "lower", Rounds: int(number(r.FormValue("rounds"))),
	}
	sent, err := changes.Improve(r.Context(), s.admin, form)
	if err != nil {
		return s.show(s.improvePage(r, form).refusing(err)), nil
	}
	return http.RedirectHandler(fmt.Sprint("/threads/", sent.Thread), http.StatusSeeOther), nil
}

// scorePlot has a mark for each line of a ledger, and the best score so far as a line of steps. It is laid out as a chart is.
type scorePlot struct {
	Marks            []scoreMark
	Steps            []segment
	Levels, Attempts []label
}

type scoreMark struct {
	X, Y float64
	// Class is "kept", "reset" or "unscored".
	Class, Title string
}

type segment struct{ X1, Y1, X2, Y2 float64 }

func plotScores(im *changes.Improvement) (p scorePlot) {
	// The first part is left to the levels' labels, and the strip above the axis to attempts with no score.
	const left, across, strip, attemptLabels = 18.0, 79.0, 22.0, 8
	low, high := math.Inf(1), math.Inf(-1)
	for _, a := range im.Ledger {
		if a.Score != nil {
			low, high = min(low, *a.Score), max(high, *a.Score)
		}
	}
	levels := scoreLevels(low, high)
	y := func(v float64) float64 {
		return plotBottom - strip - (v-levels[0])/(levels[len(levels)-1]-levels[0])*(plotBottom-strip-plotTop)
	}
	for _, level := range levels {
		p.Levels = append(p.Levels, label{y(level), score.Format(level)})
	}
	slots := len(im.Ledger) - 1
	if im.Running {
		slots = max(slots, im.Rounds)
	}
	every := int(roundUp(max(1, float64(slots)/attemptLabels)))
	var last scoreMark
	for i, a := range im.Ledger {
		m := scoreMark{left + across*float64(i)/float64(max(slots, 1)), plotBottom - 8, "unscored", fmt.Sprint("Attempt ", a.Number, ": ", a.Result)}
		if a.Result == store.Baseline {
			m.Title = "Baseline"
		}
		if a.Score != nil {
			m.Y, m.Class, m.Title = y(*a.Score), "reset", m.Title+", "+branch.ScoreOf(a)
		}
		if i > 0 {
			p.Steps = append(p.Steps, segment{last.X, last.Y, m.X, last.Y})
		}
		if last.X = m.X; a.Commit != "" {
			if m.Class = "kept"; i > 0 {
				p.Steps = append(p.Steps, segment{m.X, last.Y, m.X, m.Y})
			}
			last = m
		}
		if i == 0 {
			p.Attempts = append(p.Attempts, label{m.X, "base"})
		} else if a.Number != 0 && a.Number%every == 0 {
			p.Attempts = append(p.Attempts, label{m.X, strconv.Itoa(a.Number)})
		}
		p.Marks = append(p.Marks, m)
	}
	return p
}

// scoreLevels gives two or more round values that span some scores.
func scoreLevels(low, high float64) (levels []float64) {
	size := max(math.Abs(low), math.Abs(high), 1e-300)
	step := roundUp(max(high/4-low/4, size*1e-9))
	if low == 0 && high == 0 {
		step = 1
	} else if low == high {
		step = roundUp(size / 10)
	}
	first := math.Floor(low / step)
	for n := first; n <= max(first+1, math.Ceil(high/step)); n++ {
		level, _ := strconv.ParseFloat(strconv.FormatFloat(n*step, 'g', 12, 64), 64) // or 0.3 would be 0.30000000000000004
		levels = append(levels, level)
	}
	return levels
}
