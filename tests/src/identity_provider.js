// @ts-check
// A real OpenID provider on loopback. It prints its issuer, and takes its one client's redirect URL from the
// environment. A login is `subject:name:group,group`, and signs in without a form.
const http = require("node:http");
const { default: Provider } = require("oidc-provider");

/** @type {Map<string, {preferred_username: string, groups: string[]}>} */
const people = new Map();
const server = http.createServer().listen(0, "127.0.0.1", () => {
  const issuer = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;
  const provider = new Provider(issuer, {
    clients: [{ client_id: "workbench", client_secret: "client-s3cret", redirect_uris: [process.env.REDIRECT_URL] }],
    pkce: { required: () => true },
    claims: { openid: ["sub"], profile: ["preferred_username", "groups"], email: ["email"] },
    conformIdTokenClaims: process.env.CLAIMS_IN !== "id_token",
    features: { devInteractions: { enabled: false } },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people.get(sub) }) }),
  });
  const serve = provider.callback();
  server.on("request", async (request, response) => {
    if (!request.url?.startsWith("/interaction/")) return serve(request, response);
    const login = String(request.headers["x-login"] ?? process.env.LOGIN);
    if (login === "denied") return provider.interactionFinished(request, response, { error: "access_denied" });
    const [accountId, name, groups] = login.split(":");
    people.set(accountId, { preferred_username: name, groups: groups.split(",") });
    const grant = new provider.Grant({ accountId, clientId: "workbench" });
    grant.addOIDCScope("openid profile email");
    const consent = { grantId: await grant.save() };
    return provider.interactionFinished(request, response, { login: { accountId }, consent });
  });
  console.log(`issuer ${issuer}`);
});
