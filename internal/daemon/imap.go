package daemon

func (d *daemon) wireIMAP() {}
