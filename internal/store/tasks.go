package store

// TaskSearch picks requests. An empty field picks everything.
type TaskSearch struct {
	Account, AnswerTo, Outsider string
	Viewer                      Viewer
	// Open keeps to the open requests whose mail their agent may see.
	Open  bool
	Limit int
}

// Tasks lists the requests that a search picks, newest first.
func (tx *Tx) Tasks(s TaskSearch) []Request {
	w := &where{}
	w.andIfSet("account = ?", s.Account)
	w.andIfSet("answer_to = ?", s.AnswerTo)
	w.andIfSet("outsider = ?", s.Outsider)
	w.seenBy(s.Viewer, "requests.thread")
	if s.Open {
		w.and("closed_at = 0 AND EXISTS (SELECT 1 FROM deliveries d WHERE d.mail = requests.mail AND d.account = requests.account AND NOT d.hidden)")
	}
	return listWindow[Request](tx, w, order{rank: "opened_at", id: "id", descending: true}, Window{Limit: s.Limit})
}
