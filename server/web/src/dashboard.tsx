import { render } from "preact";
import "./styles/base.css";

render(<h1>fieldprof</h1>, document.body);
