import { describe } from "vitest";
import { useHubs } from "./management-hub.js";
import { listingTests } from "./management-listing.js";
import { purgeTests } from "./management-purge.js";

const newHub = useHubs();

describe.concurrent("purge", () => purgeTests(newHub));
describe.concurrent("listing and status", () => listingTests(newHub));
