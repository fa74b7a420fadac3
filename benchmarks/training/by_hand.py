"""Runs SFT as one would write it without Mien: `by_hand.py MODEL EXAMPLES STEPS FOLDER`."""

import sys

import torch
from datasets import load_dataset
from peft import LoraConfig
from transformers import AutoModelForCausalLM
from trl import SFTConfig, SFTTrainer


def main(model: str, examples: str, steps: str, folder: str) -> None:
    config = SFTConfig(
        folder,
        max_steps=int(steps),
        per_device_train_batch_size=8,
        learning_rate=2e-4,
        seed=0,
        use_cpu=True,
        bf16=False,
        activation_checkpointing=False,
        save_strategy="no",
        report_to="none",
    )
    trainer = SFTTrainer(
        AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32),
        config,
        train_dataset=load_dataset("json", data_files=examples, split="train"),
        peft_config=LoraConfig(r=16, lora_alpha=32, target_modules="all-linear"),
    )
    trainer.train()
    trainer.save_model()


if __name__ == "__main__":
    main(*sys.argv[1:])
