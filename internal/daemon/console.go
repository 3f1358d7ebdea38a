package daemon

import (
	"context"
	"crypto/tls"
	"crypto/x509"

	"agenticmail/internal/metrics"
	"agenticmail/internal/web"
)

func (d *daemon) wireConsole() {
	l := d.listeners.http
	if l == nil {
		return
	}
	var certificate *x509.Certificate
	if d.tls != nil {
		l, certificate = tls.NewListener(l, d.tls), d.tls.Certificates[0].Leaf
	}
	measured, err := metrics.Handler(d.admin.Life, d.office.Store, d.config.Node, d.config.Dispatcher.Hosts)
	d.run(func(ctx context.Context) error {
		if err != nil {
			return err
		}
		return serveHTTP(ctx, l, web.Handler(d.admin, measured, certificate))
	})
}
