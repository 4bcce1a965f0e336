import { consolePage } from "../../console/page.js";
import { route } from "../route.js";

export const consoleRoute = route({
  name: "respool_console",
  method: "GET",
  route: "console",
  group: "read",
  summary: "The console's page. It holds no data, and asks for a key.",
  anonymous: true,
  withoutStorage: true,
  replies: { 200: "text/html" },
  async handle() {
    const { html, headers } = await consolePage();
    return { status: 200, headers, text: html };
  },
});
