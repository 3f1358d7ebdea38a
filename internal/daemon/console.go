package daemon

func (d *daemon) wireConsole() {}
