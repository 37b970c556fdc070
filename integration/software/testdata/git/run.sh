git config --global user.name Tester
git config --global user.email tester@example.com
git config --global init.defaultBranch main
commit() { echo "$1" >"$2" && git add "$2" && git commit --quiet --message "$1"; }

git init --quiet --bare origin
git clone --quiet file:///tmp/origin first
cd first
commit one a
git branch side
commit two b
git switch --quiet side
commit three c
git switch --quiet main
git merge --quiet --no-edit side >&2
git push --quiet origin main
git -C ../origin gc --quiet

git clone --quiet file:///tmp/origin ../second
cd ../second
git fsck --strict
cat a b c
echo "$(git rev-list --count HEAD) commits"
