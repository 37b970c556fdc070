package roots

import (
	_ "embed" // for the script
	"errors"
	"hardened/policy"
	"io/fs"
	"os"
	"regexp"
	"strings"
)

//go:embed sudo.sh
var sudoScript string

// allowSudo makes no /etc/sudoers for a sudo that is installed later, whose package would then ask which to keep.
func allowSudo(t, programs *tree, path string) {
	rules := "Defaults !fqdn, !requiretty\n" +
		`Defaults env_keep += "DEBIAN_FRONTEND ` + strings.Join(policy.TrustVariables(), " ") + "\"\n" +
		userName + " ALL=(ALL:ALL) NOPASSWD: ALL\n"
	if !strings.ContainsAny(path, "\"\\\n") {
		rules += `Defaults secure_path = "` + path + ":/usr/sbin:/sbin\"\n"
	}
	t.write("etc/sudoers.d/sandbox", rules, 0o440)
	// What is private in the machine's /usr is hidden, and some distributions let nobody read their sudo.
	sudo := programs.first("usr/bin/sudo", "usr/local/bin/sudo")
	if sudo == "" || t != programs && !programs.isOpen(sudo) {
		addSudoScript(t, programs)
		return
	}
	sudoers := t.read("etc/sudoers")
	if !regexp.MustCompile(`(?m)^[#@]includedir /etc/sudoers.d/?$`).MatchString(sudoers) {
		t.write("etc/sudoers", sudoers+"\nroot ALL=(ALL:ALL) ALL\n#includedir /etc/sudoers.d\n", 0o440)
	}
}

// addSudoScript makes a plain sudo of util-linux's setpriv, which most images have. BusyBox's is a link, and no use.
func addSudoScript(t, programs *tree) {
	const helper, original = "usr/libexec/sandbox-setpriv", "usr/bin/setpriv"
	if !strings.HasSuffix(programs.path(original), "/setpriv") || !programs.isOpen(original) {
		return
	}
	group := readAccounts(t, "etc/group").named("sudo")
	if group == nil {
		t.note(errors.New("its /etc/group has lost the group sudo"))
		return
	}
	t.write(helper, programs.read(original), 0o700)
	if t.err == nil {
		t.note(os.Lchown(t.path(helper), 0, number(group[idField])))
		t.note(os.Chmod(t.path(helper), fs.ModeSetuid|0o750))
	}
	t.write("usr/bin/sudo", "#!"+shellOf(programs)+" -p\n"+sudoScript, 0o755)
}
