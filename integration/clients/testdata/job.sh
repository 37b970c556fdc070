# A build that installs with git, pip, npm and apt, each from a host of its own. It prints "hello" for each.
cd "$(mktemp -d)" || exit

git clone --quiet https://git.example/git/project.git
cat project/greeting

pip install --quiet --disable-pip-version-check --index-url https://pip.example/simple --target . greeter >&2
python3 -c 'import greeter; print(greeter.greet())'

node /opt/node_modules/npm/bin/npm-cli.js install --registry http://npm.example:4873 --no-update-notifier greeter >&2
node --print 'require("greeter")'

echo 'deb [trusted=yes] http://apt.example/apt/installable ./' >/etc/apt/sources.list
mkdir -p /var/log/apt
apt-get update --error-on=any >&2
apt-get install --yes greeting >&2
cat /opt/greeting
