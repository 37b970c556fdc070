import { sentence, visible } from "./text";
import { Icon } from "./Icon";

export function Problem({ message }: { message: string }) {
  return (
    <p className="problem" data-tone="bad" role="alert">
      <Icon name="alert" />
      {sentence(visible(message))}
    </p>
  );
}
