apiVersion: v1
kind: Service
metadata:
  name: agenticmail
spec:
  selector:
    app.kubernetes.io/name: agenticmail
  ports:
    - {name: smtp, port: 2525}
    - {name: imap, port: 1143}
    - {name: https, port: 3830}
