package daemon

import "agenticmail/internal/store"

func (d *daemon) wireBridges() {}

func (d *daemon) unattended(*store.Tx, string) (store.Session, bool) { return store.Session{}, false }
