package daemon

func (d *daemon) wireNotifications() {}
