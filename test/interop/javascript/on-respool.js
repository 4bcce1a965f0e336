// The JavaScript peer's app, with the one import changed.
import * as df from "respool";
import { registerInterpreter } from "./interpreter.js";

registerInterpreter(df);
