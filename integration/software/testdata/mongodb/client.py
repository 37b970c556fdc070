import pymongo

direct = pymongo.MongoClient("127.0.0.1", directConnection=True)
direct.admin.command("replSetInitiate", {"_id": "one", "members": [{"_id": 0, "host": "127.0.0.1"}]})
client = pymongo.MongoClient("127.0.0.1", replicaSet="one", serverSelectionTimeoutMS=200_000)
items = client.shop.items
items.create_index("n")
with client.start_session() as session:
    session.with_transaction(lambda s: items.insert_many([{"n": n} for n in range(1, 1001)], session=s))
print("sum", items.aggregate([{"$group": {"_id": None, "sum": {"$sum": "$n"}}}]).next()["sum"])
print("found by script", len(list(items.find({"$where": "this.n % 100 == 0"}))))
