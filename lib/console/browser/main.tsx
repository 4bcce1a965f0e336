import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { App } from "./app.js";
import { takeKeyFromAddress } from "./data/key.js";
import { trackScrolling } from "./data/place.js";
import { queryClient } from "./data/reads.js";

takeKeyFromAddress();
trackScrolling();
createRoot(document.body.appendChild(document.createElement("div"))).render(
  <QueryClientProvider client={queryClient}>
    <App />
  </QueryClientProvider>,
);
