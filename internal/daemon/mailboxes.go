package daemon

func (d *daemon) wireMailboxes() {}
