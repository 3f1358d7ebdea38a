// This runs inside Thunderbird, before each call of one of its functions.
const { MailServices } = ChromeUtils.importESModule("resource:///modules/MailServices.sys.mjs");
const main = Services.wm.getMostRecentWindow("mail:3pane");
const tabs = () => main.document.getElementById("tabmail");
const root = () => MailServices.accounts.defaultAccount.incomingServer.rootFolder;
const inbox = () => root().getFolderWithFlags(Ci.nsMsgFolderFlags.Inbox);
const mails = () => [...inbox().messages].sort((a, b) => a.messageKey - b.messageKey);

async function until(what, found) {
  for (const deadline = Date.now() + 90000; !found(); await new Promise(go => main.setTimeout(go, 100))) {
    if (Date.now() > deadline) {
      const windows = [...Services.wm.getEnumerator(null)].map(w => w.document.getElementById("infoBody")?.textContent ?? w.document.title);
      throw new Error(`gave up waiting until ${what}; the windows are ${JSON.stringify(windows)}`);
    }
  }
  return found();
}

// addAccount enters the settings that `account password` prints.
async function addAccount(imap, smtp, user, password) {
  for (const scheme of ["imap", "smtp"]) {
    const login = Cc["@mozilla.org/login-manager/loginInfo;1"].createInstance(Ci.nsILoginInfo);
    login.init(`${scheme}://127.0.0.1`, null, `${scheme}://127.0.0.1`, user, password, "", "");
    await Services.logins.addLoginAsync(login);
  }
  const settings = address => ({ port: +address.split(":")[1], authMethod: Ci.nsMsgAuthMethod.passwordCleartext, socketType: Ci.nsMsgSocketType.plain });
  const outgoing = MailServices.outgoingServer.createServer("smtp").QueryInterface(Ci.nsISmtpServer);
  Object.assign(outgoing, settings(smtp), { hostname: "127.0.0.1", username: user });
  const account = MailServices.accounts.createAccount();
  account.addIdentity(Object.assign(MailServices.accounts.createIdentity(), { email: "operator@localhost", replyOnTop: 1, smtpServerKey: outgoing.key }));
  account.incomingServer = Object.assign(MailServices.accounts.createIncomingServer(user, "127.0.0.1", "imap"), settings(imap), { valid: true });
  MailServices.accounts.defaultAccount = account;
  MailServices.accounts.createLocalMailAccount();
  main.document.querySelector("account-hub-container")?.modal?.close();

  const pane = await until("the first tab is there", () => tabs().tabInfo[0]?.chromeBrowser?.contentWindow.displayFolder && tabs().tabInfo[0].chromeBrowser.contentWindow);
  tabs().switchToTab(0);
  pane.displayFolder(await until("there is an inbox", inbox));
  await until("the folders are listed", () => root().getFolderWithFlags(Ci.nsMsgFolderFlags.SentMail));
}

// send types where the cursor is in the window that is opening, and presses Send.
async function send(text) {
  const composing = () => Services.wm.getMostRecentWindow("msgcompose");
  await until("the editor is ready", () => composing()?.composeEditorReady);
  composing().GetCurrentEditor().insertText(text);
  main.setTimeout(() => composing().goDoCommand("cmd_sendNow"));
  await until("the mail is sent", () => !composing());
}

function write(to, subject, text, path) {
  const fields = Object.assign(Cc["@mozilla.org/messengercompose/composefields;1"].createInstance(Ci.nsIMsgCompFields), { to, subject });
  fields.addAttachment(Object.assign(Cc["@mozilla.org/messengercompose/attachment;1"].createInstance(Ci.nsIMsgAttachment), { url: "file://" + path }));
  const params = Cc["@mozilla.org/messengercompose/composeparams;1"].createInstance(Ci.nsIMsgComposeParams);
  MailServices.compose.OpenComposeWindowWithParams(null, Object.assign(params, { composeFields: fields, identity: MailServices.accounts.defaultAccount.defaultIdentity }));
  return send(text);
}

// reply answers the mail on the screen.
function reply(text) {
  main.goDoCommand("cmd_reply");
  return send(text);
}

// read waits for the inbox's nth mail, opens it, and gives what the screen shows.
async function read(n) {
  const mail = await until(`mail ${n} arrives`, () => mails()[n - 1]);
  tabs().currentAbout3Pane.selectMessage(mail);
  const view = () => tabs().currentAboutMessage;
  await until("it is shown", () => view()?.gMessage?.messageKey == mail.messageKey && view().msgLoaded && mail.isRead);
  return {
    subject: view().currentHeaderData.subject.headerValue,
    text: view().getMessagePaneBrowser().contentDocument.body.innerText,
    attachments: view().currentAttachments.map(a => a.name),
    thread: mail.threadId,
  };
}

// tidyUp deletes the first mail, and moves the next to a new folder.
async function tidyUp(name) {
  root().createSubfolder(name, null);
  const folder = await until("the folder is made", () => root().subFolders.find(f => f.name == name));
  inbox().deleteMessages([mails()[0]], null, false, false, null, false);
  await until("the mail is deleted", () => mails().length == 2);
  MailServices.copy.copyMessages(inbox(), [mails()[0]], folder, true, null, null, false);
  await until("the mail is moved", () => mails().length == 1);
}
