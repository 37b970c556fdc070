api=127.0.0.1:9090/api/v1
await sh -c "curl -sf $api/query --data 'query=sum_over_time(up[5m]) >= 2' | jq -e '.data.result[0]'"
curl -sSf $api/query --data 'query=max_over_time(up[5m])' | jq -r '.data.result[] | "\(.metric.job) up \(.value[1])"'
echo "snapshot $(curl -sSf --request POST $api/admin/tsdb/snapshot | jq -r .status)"
