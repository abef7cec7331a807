/** What the build knows, written into the script by site.py. */
declare const SHIPPED: import("./python-types").Shipped;

declare module "*.css";
