# A StatefulSet, because a node's name and its volume of sessions belong together.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: agenticmail
spec:
  serviceName: agenticmail
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: agenticmail
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      # Otherwise the Service would set variables that begin with AGENTICMAIL_.
      enableServiceLinks: false
      # Longer than dispatcher.drain, so that running turns can finish.
      terminationGracePeriodSeconds: 60
      # The hosts' sandboxes make user namespaces and mount /proc.
      hostUsers: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: Unconfined}
        appArmorProfile: {type: Unconfined}
      containers:
        - name: agenticmail
          image: agenticmail
          # The home stays the daemon's own folder, and gets a copy of the config.
          command: [tini, --, sh, -c, "install -Dm600 /etc/agenticmail/config/config.toml ~/.agenticmail/config.toml && exec agenticmail serve"]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            procMount: Unmasked
          envFrom:
            - secretRef: {name: agenticmail}
          ports:
            - {name: smtp, containerPort: 2525}
            - {name: imap, containerPort: 1143}
            - {name: https, containerPort: 3830}
          startupProbe:
            httpGet: &alive {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: *alive
            timeoutSeconds: 5
          # A node whose database is away is not ready, but needs no restart.
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 1Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /etc/agenticmail/config, readOnly: true}
            - {name: tls, mountPath: /etc/agenticmail/tls, readOnly: true}
      volumes:
        - name: config
          configMap: {name: agenticmail}
        - name: tls
          secret: {secretName: agenticmail-tls}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
