apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  ports: [{port: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  template:
    metadata:
      annotations:
        hardened.limits.tasks: "200"
    spec:
      runtimeClassName: hardened-web
      containers:
        - name: app
          image: shop/web
          env:
            - {name: DB_PASSWORD, value: hunter2}
          resources:
            limits: {memory: 256Mi, cpu: 500m}
          volumeMounts:
            - {name: uploads, mountPath: /srv/uploads}
      volumes:
        - {name: uploads, emptyDir: {}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: prune}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          runtimeClassName: hardened
          containers:
            - name: docker
              volumeMounts: [{name: socket, mountPath: /var/run/docker.sock}]
          volumes:
            - name: socket
              hostPath: {path: /var/run/docker.sock}
