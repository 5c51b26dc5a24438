// Starts `mdpdsl lsp`, and again whenever its setting changes.
const { window, workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

async function start() {
  await stop();
  const command = workspace.getConfiguration("mdpdsl").get("path");
  client = new LanguageClient("mdpdsl", { command, args: ["lsp"] }, { documentSelector: [{ language: "mdp" }] });
  try {
    await client.start();
  } catch {
    window.showErrorMessage(`Cannot run "${command} lsp". Install mdpdsl with the extra lsp, and give its place in the setting mdpdsl.path.`);
  }
}

async function stop() {
  if (client?.isRunning()) await client.stop();
}

exports.activate = (context) => {
  context.subscriptions.push(workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("mdpdsl") && start()));
  return start();
};
exports.deactivate = stop;
