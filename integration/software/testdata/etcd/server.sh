exec tini -- etcd --data-dir data
