declare module "virtual:examples" {
  export interface Example {
    file: string;
    title: string;
    about: string;
    project: import("./documents/project.ts").Project;
  }
  const examples: Example[];
  export default examples;
}
